"""Backup, upkeep, doctor, autostart, access to the UI and the POPFile import."""
