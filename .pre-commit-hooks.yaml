- id: kafconf-check
  name: kafconf check
  description: Find mistakes in Kafka broker properties. Needs `kafconf` on the PATH.
  entry: kafconf check
  language: system
  files: '(^|/)(server|broker|controller|kafka|msk)[^/]*\.properties$'
