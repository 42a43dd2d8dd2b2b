variable "url" {
  type = string
}

variable "token" {
  type      = string
  sensitive = true
}

module "brokers" {
  source = "./.."

  url           = var.url
  token         = var.token
  cluster       = "local"
  configuration = "brokers"

  properties = {
    "compression.type"  = "zstd"
    "message.max.bytes" = 2097152
  }
}
