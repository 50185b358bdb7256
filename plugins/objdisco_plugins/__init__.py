"""The built-in plugins. They use only what `objdisco` exports, as any other plugin does."""
