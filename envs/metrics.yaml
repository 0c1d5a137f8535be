# Scoring. Java 11 runs the PTB tokeniser, METEOR and SPICE alike.
channels: [conda-forge]
dependencies:
  - python=3.11
  - openjdk=11
  - pip
  - pip:
      - httpx==0.29.0
      - huggingface_hub==2.8.0
      - jiwer==4.0.0
      - nltk==3.10.4
      - numpy==2.4.6
      - opencv-python-headless==5.1.0.95
      - pillow==13.0.0
      - psutil==7.2.2
      - pyarrow==27.0.0
      - pycocoevalcap==1.2
      - pydantic==2.14.4
      - pylatexenc==2.11
      - RapidFuzz==4.0.1
      - ruamel.yaml==0.19.1
      - sentence-transformers==6.3.0
      - torch==2.14.1
      - torchvision==0.29.1
      - transformers==5.27.1
      - typst==0.15.2
