"""The shipped networks and starter stores."""
