image: shop:1
