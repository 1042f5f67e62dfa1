"""Each step as a job that yields its progress. The docks, the command line and Python all call these."""
