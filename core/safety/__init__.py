"""The rules that every motion passes. No bus and no clock."""
