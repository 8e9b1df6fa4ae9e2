study: config/demo.yaml
