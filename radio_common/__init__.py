"""What both suites need. Internal: nothing here is a public name."""
