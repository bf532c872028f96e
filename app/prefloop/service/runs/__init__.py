"""Training runs, which happen elsewhere and report here."""
