# Data only: crypto/gen reads parameters.json.
