# Degrading, the transformers and endpoint backends, tables and figures. The pins are those of constraints.txt.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pip
  - pip:
      - albumentations==2.0.8
      - httpx==0.29.0
      - huggingface_hub==2.8.0
      - Jinja2==3.1.6
      - matplotlib==3.11.2
      - num2words==0.5.14
      - numpy==2.4.6
      - opencv-python-headless==5.1.0.95
      - peft==0.22.0
      - pillow==13.0.0
      - psutil==7.2.2
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - pylatexenc==2.11
      - RapidFuzz==4.0.1
      - ruamel.yaml==0.19.1
      - scipy==1.17.1
      - torch==2.14.1
      - torchvision==0.29.1
      - transformers==5.27.1
      - typst==0.15.2
