"""What the commands know about a workload: its surroundings, findings and forecasts."""
