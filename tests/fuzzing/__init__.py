"""Feed damaged input to each reader, which must accept it or raise AppraisalError."""
