"""The neural resizer: one engine of windowed layers that both runs and learns."""
