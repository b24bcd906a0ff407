"""The search systems that can be measured side by side."""
