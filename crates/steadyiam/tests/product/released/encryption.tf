terraform {
  encryption {
    key_provider "pbkdf2" "key" {
      passphrase = "sixteen-characters-or-more"
      iterations = 200000
    }
    method "aes_gcm" "it" { keys = key_provider.pbkdf2.key }
    plan { method = method.aes_gcm.it }
  }
}
