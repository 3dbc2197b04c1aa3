"""From data to a fitted machine: formulations, class pairs and calibration."""
