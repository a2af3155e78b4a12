pixweld_layer(api USES tasks tune)
