image: shop:1
size: small
password: first-password
legacy: true
