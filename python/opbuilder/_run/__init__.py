"""Our choices, for builds that know nothing of OpBuilder."""
