//! Writes unbazel's output without touching what people wrote.
