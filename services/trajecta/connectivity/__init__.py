"""The analyses of brain scans."""
