"""Maps, localization, planning and path following. No bus and no clock."""
