"""The registry of third-party model files, with their sources, checksums and licences."""

from dataclasses import dataclass


@dataclass(frozen=True)
class HubFile:
    """Concatenated byte ranges `[start, end)` of a file on the Hugging Face Hub."""

    repository: str
    file_name: str
    byte_ranges: tuple[tuple[int, int], ...]

    def __str__(self) -> str:
        return f"huggingface.co/{self.repository}"


@dataclass(frozen=True)
class WheelFile:
    """A file in its publisher's wheel, which is read without installing the wheel."""

    requirement: str
    member: str

    def __str__(self) -> str:
        return f"the wheel {self.requirement}"


@dataclass(frozen=True)
class Asset:
    """A third-party model file, cached under `file_name` and verified against `sha256`."""

    file_name: str
    purpose: str
    source: HubFile | WheelFile
    size_bytes: int
    sha256: str
    licence: str


def _build_mediapipe_asset(member: str, purpose: str, size_bytes: int, sha256: str) -> Asset:
    source = WheelFile("mediapipe==0.10.21", f"mediapipe/modules/{member}")
    return Asset(member.rpartition("/")[2], purpose, source, size_bytes, sha256, "Apache-2.0")


ASSETS = {
    # The safetensors header and the encoder up to layer 4, which are a fifth of the file.
    "whisper": Asset(
        "whisper-base-encoder.part",
        "voice encoder",
        HubFile("openai/whisper-base", "model.safetensors", ((0, 28256), (208041568, 265188960))),
        57175648,
        "5bf12b6d16a5806192394f8e0bd3eba393cc3711bc88c00bd8fb9deb6e367df2",
        "Apache-2.0",
    ),
    # The safetensors header, the convolutions and encoder layers 0 to 5.
    "whisper-small": Asset(
        "whisper-small-encoder.part",
        "voice encoder",
        HubFile(
            "openai/whisper-small",
            "model.safetensors",
            ((0, 55432), (614378632, 626807944), (626814088, 683510920), (740207752, 853601416)),
        ),
        182575240,
        "0cfbe521bc147e4608bb8169fb750c55ad76b2d7aaae2a4135f3e2d5994d51fb",
        "Apache-2.0",
    ),
    "silero": Asset(
        "silero_vad_16k_sequence.onnx",
        "voice activity detection",
        WheelFile("silero-vad==6.3", "silero_vad/data/silero_vad_16k_sequence.onnx"),
        1246164,
        "b8918bcf4e9e13870dd43a6eda22ab4faaa0afcb22b9c7cd6bc85900d30cffca",
        "MIT",
    ),
    "speaker-segmentation": Asset(
        "pyannote-segmentation-3.0.onnx",
        "speaker segmentation",
        HubFile("onnx-community/pyannote-segmentation-3.0", "onnx/model.onnx", ((0, 5986908),)),
        5986908,
        "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
        "MIT",
    ),
    "speaker-embedding": Asset(
        "resemblyzer-pretrained.pt",
        "speaker embedding",
        WheelFile("Resemblyzer==0.1.4", "resemblyzer/pretrained.pt"),
        17090379,
        "39373b86598fa3da9fcddee6142382efe09777e8d37dc9c0561f41f0070f134e",
        "Apache-2.0",
    ),
    "face-near": _build_mediapipe_asset(
        "face_detection/face_detection_short_range.tflite",
        "face detection, close up",
        229714,
        "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8",
    ),
    "face-far": _build_mediapipe_asset(
        "face_detection/face_detection_full_range_sparse.tflite",
        "face detection, wide shots",
        676746,
        "2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1",
    ),
    "face-mesh": _build_mediapipe_asset(
        "face_landmark/face_landmark.tflite",
        "face landmarks",
        1242398,
        "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
    ),
}
