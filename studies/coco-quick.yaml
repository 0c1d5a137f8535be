# A quick study on 100 COCO photos, fetched from the Hugging Face hub.

seed: 0

datasets:
  coco:
    hub: lmms-lab/COCO-Caption2017   # the whole split is downloaded, once
    split: val
    limit: 100
    decoding: {max_tokens: 40}
    noises:
      gaussian_noise: [low, medium, high]
      motion_blur: [low, medium, high]
      jpeg_compression: [low, medium, high]

models:
  smolvlm-256m:
    processor: {do_image_splitting: false}

metrics:
  caption: [bleu, rouge_l, cider, similarity]
