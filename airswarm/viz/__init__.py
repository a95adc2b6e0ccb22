"""Pictures, plots and pages, made from saved results."""
