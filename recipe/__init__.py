"""How everything in `db/` is made. `bin/rebuild-db` runs it; see db/README.md."""
