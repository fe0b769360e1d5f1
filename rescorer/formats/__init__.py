"""Bytes to records and back. Every writer's dialect ends here."""
