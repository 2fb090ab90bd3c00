"""Fine-tuning of the encoder behind `encoder-tuned`. Only this package needs PyTorch."""
