"""The only place where stages are joined: one module for each public function."""
