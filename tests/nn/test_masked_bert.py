"""BERT's layers as usm runs them, against transformers' own."""

import torch

from usm.nn.pretrained.checkpoint import transformers
from usm.nn.pretrained.masked_bert import read_sources


def test_skipping_the_padding_changes_neither_states_nor_gradients(encoder):
    bert = transformers().AutoModel.from_pretrained(encoder, add_pooling_layer=False).eval()
    torch.manual_seed(0)
    embedded = torch.randn(3, 7, bert.config.hidden_size, requires_grad=True)
    is_real = torch.arange(7) < torch.tensor([[4], [7], [1]])
    reference = bert(inputs_embeds=embedded, attention_mask=is_real.long()).last_hidden_state
    ours, _ = read_sources(bert, embedded, is_real)
    learned = [embedded, *bert.encoder.parameters()]
    results = [
        [states[is_real], *torch.autograd.grad(states[is_real].sin().sum(), learned)]
        for states in (ours, reference)
    ]
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-5)
