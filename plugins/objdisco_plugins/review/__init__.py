"""The web app in which people check and correct a run."""
