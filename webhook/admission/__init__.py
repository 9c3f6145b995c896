"""Reads AdmissionReviews and answers them."""
