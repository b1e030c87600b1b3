"""What every other folder shares: errors, hashing, arrays, settings and plug-in interfaces."""
