//! The features that a request can do without, and which of them a server has refused.

use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feature {
    /// Of OpenAI's two protocols, the one that is tried first.
    FirstProtocol,
    OtherProtocol,
    /// A message from us that directly follows tool results.
    UserAfterTool,
    /// `stream_options`, which asks for token counts in a stream.
    StreamOptions,
    Streaming,
    /// `max_tokens`, in place of the newer `max_completion_tokens`.
    OldLimitName,
    /// Our default limit on output, which is too high for older models.
    LongOutput,
    EncryptedReasoning,
    AdaptiveThinking,
    /// An effort above high.
    HighestEfforts,
    Effort,
    /// Tools and an answer format in one request.
    ToolsWithFormat,
    Tools,
    Schema,
    /// An answer that is forced to be JSON, of no particular schema.
    JsonMode,
}

/// What a server can do, as far as its refusals have shown. No server says so beforehand.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Abilities {
    refused: BTreeSet<Feature>,
}

impl Abilities {
    pub fn has(&self, feature: Feature) -> bool {
        !self.refused.contains(&feature)
    }

    pub fn give_up(&mut self, feature: Feature) {
        // A server may have refused the effort only because it came with tools.
        if self.refused.insert(feature) && feature == Feature::Tools {
            self.refused.remove(&Feature::Effort);
        }
    }
}

impl Feature {
    /// Completes the sentence "the server does not take …".
    pub fn name(self) -> &'static str {
        match self {
            Self::FirstProtocol => "this protocol, so its other one is tried",
            Self::OtherProtocol => "its other protocol",
            Self::UserAfterTool => "a message right after tool results",
            Self::StreamOptions => "`stream_options`",
            Self::Streaming => "streaming",
            Self::OldLimitName => "`max_tokens`",
            Self::LongOutput => "so high a limit on output",
            Self::EncryptedReasoning => "encrypted reasoning",
            Self::AdaptiveThinking => "adaptive thinking",
            Self::HighestEfforts => "an effort above high",
            Self::Effort => "this effort",
            Self::ToolsWithFormat => "tools together with a schema",
            Self::Tools => "tools, so the model sees only the prompt",
            Self::Schema => "a schema",
            Self::JsonMode => "JSON mode",
        }
    }
}
