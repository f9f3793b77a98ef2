"""What dsh Web's page shows, and what its buttons do. The JavaScript in `plugin/page-*.js` only draws this."""
