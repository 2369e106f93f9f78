"""Talk to an S3 object store, for warehouses and traces alike. Only `client` imports boto3."""
