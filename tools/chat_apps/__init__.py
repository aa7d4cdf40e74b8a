"""Telegram, Discord and WhatsApp as ways in to a hosted agent."""
