"""Warehouses and traces in an S3 object store. Only `client` imports boto3."""
