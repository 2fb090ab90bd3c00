"""Fine-tuning of the encoder for robustness to noise, reverberation and other voices.

The loss on augmented speech has three terms: the cross-entropy of the emotion, that of the gate, which marks
the target speaker's frames, and the squared distance from the pretrained embedding of the clean clip. The
last preserves the information that other corpora and labels need.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from mien.datasets.dataset import Dataset
from mien.encoders.registry import ENCODER_SPECS
from mien.encoders.whisper_weights import Weights, load_whisper_weights
from mien.neural.batches import BATCH_SIZE, TrainingClip, iter_batches
from mien.neural.dataset import PRETRAINED_SET_NAME
from mien.neural.whisper_torch import embed_batch
from mien.runtime.parallel import ProgressCallback

TRAINED_SPEC = ENCODER_SPECS["encoder-portable"]
"""The layers, and the leading blocks of the pretrained set, that enter the loss."""

_EPOCH_COUNT = 3
_ENCODER_LEARNING_RATE = 6e-5
_HEAD_LEARNING_RATE = 1e-3  # of the gate and the classifier
_EMBEDDING_LOSS_WEIGHT = 2.0
_GATE_LOSS_WEIGHT = 0.3
_DROPOUT = 0.3
_LABEL_SMOOTHING = 0.1
_DELTA_SCALE = 0.75  # interpolation with the pretrained weights transfers better (Wortsman et al. 2022)
# Where the CPU lacks bfloat16, PyTorch emulates it, many times slower than float32.
_DTYPE = torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32


def tune_encoder(
    clips: Sequence[TrainingClip],
    dataset: Dataset,
    epoch_count: int = _EPOCH_COUNT,
    progress: ProgressCallback | None = None,
) -> Weights:
    """Fine-tune the encoder, and return the differences from the pretrained weights by name.

    `dataset` has a row for each of `clips`, with its label and its pretrained embedding.
    """
    torch.manual_seed(0)
    class_indices = torch.tensor(np.searchsorted(dataset.classes, dataset.labels))
    feature_count = sum(block.get_size(TRAINED_SPEC.architecture.width) for block in TRAINED_SPEC.blocks)
    targets = torch.tensor(np.asarray(dataset.features[PRETRAINED_SET_NAME])[:, :feature_count])
    mean, std = targets.mean(0), targets.std(0)
    std += 0.1 * std.median()
    targets = (targets - mean) / std

    pretrained = load_whisper_weights(TRAINED_SPEC.asset_name)
    weights = {name: torch.tensor(weight) for name, weight in pretrained.items()}
    encoder_names = [name for name in weights if name.startswith(("conv", "layers"))]
    gate_names = ["gate.weight", "gate.bias"]
    classifier = _fit_initial_classifier(targets, class_indices)
    groups = [
        [weights[name] for name in encoder_names],
        [*classifier, *(weights[name] for name in gate_names)],
    ]
    parameters = [parameter.requires_grad_() for group in groups for parameter in group]
    optimizer = torch.optim.Adam([{"params": group} for group in groups], betas=(0.9, 0.98), fused=True)
    step_count = epoch_count * (len(clips) // BATCH_SIZE)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer,
        [_ENCODER_LEARNING_RATE, _HEAD_LEARNING_RATE],
        step_count,
        pct_start=0.08,
        anneal_strategy="linear",
        cycle_momentum=False,
    )

    stride = TRAINED_SPEC.architecture.total_stride
    batches = (batch for epoch in range(epoch_count) for batch in iter_batches(clips, epoch, stride))
    for step, batch in enumerate(batches, 1):
        embeddings, gate_logits = embed_batch(TRAINED_SPEC, weights, torch.tensor(batch.log_mels).to(_DTYPE))
        embeddings = (embeddings - mean) / std
        logits = functional.linear(functional.dropout(embeddings, _DROPOUT) / feature_count**0.5, *classifier)
        y_true = class_indices[batch.clip_indices]
        emotion_loss = functional.cross_entropy(logits, y_true, label_smoothing=_LABEL_SMOOTHING)
        embedding_loss = functional.mse_loss(embeddings, targets[batch.clip_indices])
        gate_loss = functional.binary_cross_entropy_with_logits(
            gate_logits, torch.tensor(batch.is_target_speech)
        )
        optimizer.zero_grad()
        (emotion_loss + _EMBEDDING_LOSS_WEIGHT * embedding_loss + _GATE_LOSS_WEIGHT * gate_loss).backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        optimizer.step()
        schedule.step()
        if progress:
            progress(step, step_count)

    deltas = {name: weights[name].detach().numpy() - pretrained[name] for name in encoder_names + gate_names}
    return deltas | {name: _DELTA_SCALE * deltas[name] for name in encoder_names}


def _fit_initial_classifier(
    embeddings: torch.Tensor, class_indices: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Fit a ridge classifier, because the gradients of a random one would distort the pretrained features."""
    feature_count = embeddings.shape[1]
    one_hot, scaled = functional.one_hot(class_indices).float(), embeddings / feature_count**0.5
    solution = torch.linalg.solve(scaled.T @ scaled + torch.eye(feature_count), scaled.T @ one_hot)
    return 5 * solution.T.contiguous(), torch.zeros(one_hot.shape[1])
