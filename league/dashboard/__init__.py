"""The web page that shows runs, whether served by `league dashboard` or saved as a run's report.html."""
