"""One loop, thresholds and calibration."""
