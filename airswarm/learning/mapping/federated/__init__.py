"""The survey map fitted from securely aggregated sums, so that no owner's reading leaves it. See `campaign`."""
