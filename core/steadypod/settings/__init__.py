"""The settings, their values, and the installation's configuration."""
