package connect

// Secret is the content of the file named by flag, if there is one, or else the secret given.
func Secret(given, flag, path string) (string, error) { return password(given, flag, path) }
