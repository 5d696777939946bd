//! Converts SmolLM2 from safetensors to GGUF. llama.cpp's own converter would need PyTorch.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

const ALIGNMENT: usize = 32;

/// The GGUF file beside the downloaded ones, made if it is not there yet.
pub fn converted(folder: &Path) -> PathBuf {
    let path = folder.join("model.gguf");
    if !path.exists() {
        let unfinished = tempfile::NamedTempFile::new_in(folder).unwrap();
        std::fs::write(&unfinished, convert(folder)).unwrap();
        unfinished.persist(&path).unwrap();
    }
    path
}

fn convert(folder: &Path) -> Vec<u8> {
    let read = |name| std::fs::read(folder.join(name)).unwrap();
    let json = |name| serde_json::from_slice::<Value>(&read(name)).unwrap();
    let config = json("config.json");
    let metadata = metadata(&config, &json("tokenizer.json"), &json("tokenizer_config.json"));

    let file = read("model.safetensors");
    let (length, rest) = file.split_first_chunk().unwrap();
    let (index, weights) = rest.split_at(u64::from_le_bytes(*length) as usize);
    let mut index: BTreeMap<String, Value> = serde_json::from_slice(index).unwrap();
    index.remove("__metadata__");

    let mut out = [b"GGUF".to_vec(), u32s(3), u64s(index.len()), u64s(metadata.len())].concat();
    out.extend(metadata.into_iter().flat_map(|(key, value)| [string(key), value].concat()));
    let head_size = size(&config["hidden_size"]) / size(&config["num_attention_heads"]);
    let mut data = Vec::new();
    for (name, tensor) in index {
        assert_eq!(tensor["dtype"], "BF16");
        let shape: Vec<_> = tensor["shape"].as_array().unwrap().iter().map(size).collect();
        let bytes = &weights[size(&tensor["data_offsets"][0])..size(&tensor["data_offsets"][1])];
        let (f32_type, bf16_type) = (0, 30);
        let (kind, bytes) = match shape[..] {
            // A bfloat16 is the upper half of a float.
            [_] => (f32_type, bytes.chunks(2).flat_map(|half| [0, 0, half[0], half[1]]).collect()),
            [_, columns] if name.contains(".q_proj") || name.contains(".k_proj") => {
                (bf16_type, interleave(bytes, 2 * columns, head_size))
            }
            _ => (bf16_type, bytes.to_vec()),
        };
        out.extend([string(&renamed(&name)), u32s(shape.len())].concat());
        out.extend(shape.into_iter().rev().flat_map(u64s));
        out.extend([u32s(kind), u64s(data.len())].concat());
        data.extend_from_slice(&bytes);
        data.resize(data.len().next_multiple_of(ALIGNMENT), 0);
    }
    out.resize(out.len().next_multiple_of(ALIGNMENT), 0);
    out.extend_from_slice(&data);
    out
}

/// Each value is its type's number, then its bytes.
fn metadata(config: &Value, tokenizer: &Value, chat: &Value) -> Vec<(&'static str, Vec<u8>)> {
    let count = |key: &str| [u32s(4), u32s(size(&config[key]))].concat();
    let float =
        |key: &str| [u32s(6), (config[key].as_f64().unwrap() as f32).to_le_bytes().into()].concat();
    let text = |text: &str| [u32s(8), string(text)].concat();
    let list = |kind, items: Vec<Vec<u8>>| {
        [u32s(9), u32s(kind), u64s(items.len()), items.concat()].concat()
    };

    let vocabulary = tokenizer["model"]["vocab"].as_object().unwrap();
    let tokens: BTreeMap<_, _> = vocabulary.iter().map(|(token, id)| (size(id), token)).collect();
    let added = tokenizer["added_tokens"].as_array().unwrap();
    let (normal, control) = (1, 3);
    let kind = |id: &usize| {
        u32s(if added.iter().any(|token| token["id"] == *id) { control } else { normal })
    };
    let merges = tokenizer["model"]["merges"].as_array().unwrap().iter();
    vec![
        ("general.architecture", text("llama")),
        ("llama.context_length", count("max_position_embeddings")),
        ("llama.embedding_length", count("hidden_size")),
        ("llama.feed_forward_length", count("intermediate_size")),
        ("llama.block_count", count("num_hidden_layers")),
        ("llama.attention.head_count", count("num_attention_heads")),
        ("llama.attention.head_count_kv", count("num_key_value_heads")),
        ("llama.attention.layer_norm_rms_epsilon", float("rms_norm_eps")),
        ("llama.rope.freq_base", float("rope_theta")),
        ("tokenizer.ggml.model", text("gpt2")),
        ("tokenizer.ggml.pre", text("smollm")),
        ("tokenizer.ggml.tokens", list(8, tokens.values().map(|token| string(token)).collect())),
        ("tokenizer.ggml.token_type", list(5, tokens.keys().map(kind).collect())),
        (
            "tokenizer.ggml.merges",
            list(8, merges.map(|pair| string(pair.as_str().unwrap())).collect()),
        ),
        ("tokenizer.ggml.bos_token_id", count("bos_token_id")),
        ("tokenizer.ggml.eos_token_id", count("eos_token_id")),
        ("tokenizer.chat_template", text(chat["chat_template"].as_str().unwrap())),
    ]
}

/// llama.cpp rotates neighbouring rows of a head, where the original rotates its two halves.
fn interleave(matrix: &[u8], row_bytes: usize, head_size: usize) -> Vec<u8> {
    let heads = matrix.chunks(row_bytes * head_size).map(|head| head.split_at(head.len() / 2));
    let pairs = heads.flat_map(|(low, high)| low.chunks(row_bytes).zip(high.chunks(row_bytes)));
    pairs.flat_map(|(low, high)| [low, high]).collect::<Vec<_>>().concat()
}

fn renamed(name: &str) -> String {
    let names = [
        ("model.embed_tokens", "token_embd"),
        ("model.norm", "output_norm"),
        ("model.layers", "blk"),
        ("input_layernorm", "attn_norm"),
        ("post_attention_layernorm", "ffn_norm"),
        ("self_attn.o_proj", "attn_output"),
        ("self_attn.", "attn_"),
        ("mlp.", "ffn_"),
        ("_proj", ""),
    ];
    names.into_iter().fold(name.into(), |name, (from, to)| name.replace(from, to))
}

fn size(value: &Value) -> usize {
    value.as_u64().unwrap() as usize
}

fn u32s(number: usize) -> Vec<u8> {
    u32::try_from(number).unwrap().to_le_bytes().into()
}

fn u64s(number: usize) -> Vec<u8> {
    (number as u64).to_le_bytes().into()
}

fn string(text: &str) -> Vec<u8> {
    [u64s(text.len()), text.into()].concat()
}
