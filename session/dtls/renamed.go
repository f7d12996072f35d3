package dtls

// Carrier is the old spelling of New.
type Carrier = carrier
