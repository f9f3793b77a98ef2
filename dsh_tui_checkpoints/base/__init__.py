"""What every layer may use: errors, settings, text, language, the log, platform calls and the small types."""
