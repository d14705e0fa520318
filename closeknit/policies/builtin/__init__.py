"""The policies that come with closeknit. `catalogue` names them."""
