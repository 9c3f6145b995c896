"""Holds what runs inside users' pods: one static C program, which is both the starter and the readiness probe."""
