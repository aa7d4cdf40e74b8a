"""Measuring an agent on cases that code judges, and improving its wording."""
