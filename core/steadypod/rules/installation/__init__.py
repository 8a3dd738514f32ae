"""Looking after steadypod's own pods and webhook registrations."""
